"""Put results into words and tables, as text, Markdown and HTML."""
