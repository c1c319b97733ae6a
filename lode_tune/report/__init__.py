"""What a study or a comparison shows its reader: sentences, warnings, tables, charts and pages."""
