file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(ir_test ${sources})
target_link_libraries(ir_test PRIVATE ingot_ir GTest::gmock GTest::gtest_main)
gtest_discover_tests(ir_test)
