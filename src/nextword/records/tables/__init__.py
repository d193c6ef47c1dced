"""The one reader of records. Every input is a `Table`, whatever its format."""
