file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(ingot_codegen STATIC ${sources})
target_link_libraries(ingot_codegen PUBLIC ingot_ir PRIVATE ingot_runtime_text nlohmann_json::nlohmann_json)
