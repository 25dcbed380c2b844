"""From stored results to tables, findings and HTML pages."""
