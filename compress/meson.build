compress = declare_dependency(include_directories: root)
