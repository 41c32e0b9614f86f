file(GLOB sources CONFIGURE_DEPENDS *.cc operators/*.cc)
add_library(ingot_frontend STATIC ${sources})
target_link_libraries(ingot_frontend PUBLIC ingot_ir PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
