"""Reading the user's input as records: lines, table rows and JSON objects."""
