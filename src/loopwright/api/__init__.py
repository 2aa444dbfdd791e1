"""What `import loopwright` offers."""
