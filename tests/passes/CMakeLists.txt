file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(passes_test ${sources})
target_link_libraries(passes_test PRIVATE ingot_passes GTest::gmock GTest::gtest_main)
gtest_discover_tests(passes_test)
