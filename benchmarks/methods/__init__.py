"""Any methods on any data sets, with any noise, on equal terms. See docs/which-method.md."""
