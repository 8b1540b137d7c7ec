# Writes OUTPUT, a source that defines winnow::embedded_files() as FILES, which are paths from ROOT.
set(text "#include \"support/embedded.hpp\"\n\nnamespace winnow {\n\nstd::span<const EmbeddedFile> embedded_files() {\n")
string(APPEND text "  static constexpr EmbeddedFile kFiles[] = {\n")
foreach(path IN LISTS FILES)
  file(READ "${ROOT}/${path}" contents)
  string(APPEND text "      {\"${path}\", R\"embedded(${contents})embedded\"},\n")
endforeach()
string(APPEND text "  };\n  return kFiles;\n}\n\n}  // namespace winnow\n")
file(WRITE "${OUTPUT}" "${text}")
