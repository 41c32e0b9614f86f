file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(ingot_passes STATIC ${sources})
target_link_libraries(ingot_passes PUBLIC ingot_ir)
