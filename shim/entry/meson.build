entry_sources = files()
