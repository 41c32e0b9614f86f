# Writes OUTPUT, a C++ source that defines embedded_files() from FILES, which are relative to ROOT.
set(source "#include \"runtime_stub/embedded.h\"\n\nnamespace ingot {\n\nconstexpr EmbeddedFile kFiles[] = {\n")
foreach(file IN LISTS FILES)
  file(READ "${ROOT}/${file}" text)
  string(APPEND source "{\"${file}\", R\"embedded(${text})embedded\"},\n")
endforeach()
string(APPEND source "};\n\nstd::span<const EmbeddedFile> embedded_files() { return kFiles; }\n\n}  // namespace ingot\n")
file(WRITE "${OUTPUT}" "${source}")
