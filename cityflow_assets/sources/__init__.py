"""Where source files come from: a folder, the generator, or a web host."""
