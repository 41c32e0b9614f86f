add_executable(src_test cache_test.cc comparison_test.cc flags_test.cc)
target_link_libraries(src_test PRIVATE ingot_commands GTest::gmock GTest::gtest_main)
gtest_discover_tests(src_test)
