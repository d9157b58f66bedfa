"""Words, stems and quantities. What is known about a language is in languages/, one file for each."""
