find_package(CUDAToolkit 13 REQUIRED)

# Everything but the CUDA runtime's interface.
add_library(ingot_simulator_core STATIC
  failure.cc text.cc
  ptx/fat_binary.cc ptx/lexer.cc ptx/parser.cc ptx/type.cc
  machine/addressing.cc machine/async_copies.cc machine/block.cc machine/frame.cc machine/global_memory.cc
  machine/launch.cc machine/warp.cc
  decode/control_flow.cc decode/decoder.cc decode/function.cc decode/module.cc decode/register_rows.cc
  decode/special_registers.cc
  instructions/atomic.cc instructions/barrier.cc instructions/bits.cc instructions/collective.cc
  instructions/comparison.cc instructions/control.cc instructions/conversion.cc instructions/float_formats.cc
  instructions/floating.cc instructions/instructions.cc instructions/integer.cc instructions/matrix.cc
  instructions/memory.cc instructions/operands.cc instructions/system_calls.cc)
target_include_directories(ingot_simulator_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(ingot_simulator_core SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(ingot_simulator_core PUBLIC Threads::Threads)
set_target_properties(ingot_simulator_core PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
# Each PTX instruction rounds once, so the host compiler must fuse nothing; the other two flags let it vectorise.
target_compile_options(ingot_simulator_core PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)
# Products of tensor-core inputs are exact, so there fusing changes only the speed.
set_source_files_properties(instructions/matrix.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

find_file(INGOT_CUDA_RUNTIME_HEADER cuda_runtime_api.h PATHS ${CUDAToolkit_INCLUDE_DIRS}
  NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(READ ${INGOT_CUDA_RUNTIME_HEADER} runtime_header)
string(REGEX MATCHALL "CUDARTAPI cuda[A-Za-z0-9_]+" runtime_calls "${runtime_header}")
list(REMOVE_DUPLICATES runtime_calls)
list(TRANSFORM runtime_calls REPLACE "CUDARTAPI (.+)" "INGOT_MISSING(\\1)")
list(JOIN runtime_calls "\n" runtime_calls)
configure_file(api/missing.cc.in missing.cc @ONLY)

add_library(ingot_simulator SHARED
  runtime/counters.cc runtime/registry.cc runtime/runtime.cc runtime/settings.cc runtime/streams.cc
  api/allocation.cc api/device.cc api/errors.cc api/graphs.cc api/kernels.cc api/registration.cc api/streams.cc
  api/transfers.cc ${CMAKE_CURRENT_BINARY_DIR}/missing.cc)
target_include_directories(ingot_simulator SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(ingot_simulator PRIVATE ingot_simulator_core)
# It is loaded into other people's programs, so it brings its own C++ library and shows only the runtime's calls.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
target_link_options(ingot_simulator PRIVATE -static-libstdc++ -static-libgcc LINKER:--version-script=${exports}
  LINKER:--no-undefined $<$<CONFIG:Release>:LINKER:--strip-debug>)
set_target_properties(ingot_simulator PROPERTIES
  PREFIX "" OUTPUT_NAME libcudart SUFFIX .so.13
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ingot
  LINK_DEPENDS ${exports})
