"""What every other folder may use: services, months, errors, SQL text, text files and zones."""
