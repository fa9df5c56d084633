"""What an audit shows and saves: the list, the summary and the report's cards."""
