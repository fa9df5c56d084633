"""Why a cell is suspected."""
