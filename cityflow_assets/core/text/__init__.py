"""Tables, numbers and times as people save them in text files."""
