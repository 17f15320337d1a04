# The tests that run in one process. The others are Python, and run real servers.
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit-tests ${sources})
# Optimising test bodies takes far longer than running them.
target_compile_options(unit-tests PRIVATE -O0 -fno-lto)
target_compile_definitions(unit-tests PRIVATE DOCS="${PROJECT_SOURCE_DIR}/docs" TESTS="${PROJECT_SOURCE_DIR}/tests")
set_target_properties(unit-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 8)
target_link_libraries(unit-tests PRIVATE node_server router_routing router_control router_cli GTest::gmock_main rapidcheck)
gtest_discover_tests(unit-tests DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT RC_PARAMS=seed=1
  ENVIRONMENT_MODIFICATION TSAN_OPTIONS=string_append::suppressions=${CMAKE_CURRENT_SOURCE_DIR}/harness/tsan_suppressions.txt)

# Real routers and nodes in a seeded simulation. It has one real thread, so ThreadSanitizer has nothing to find in it.
if(NOT RINGCACHE_SANITIZE MATCHES thread)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS simulation/*.cc)
  add_executable(simulation-tests ${sources})
  target_compile_options(simulation-tests PRIVATE -O1 -fno-lto)
  target_link_libraries(simulation-tests PRIVATE node_server router_routing router_control GTest::gmock_main)
  if(NOT RINGCACHE_SANITIZE)
    target_link_libraries(simulation-tests PRIVATE PkgConfig::jemalloc)
  endif()
  gtest_discover_tests(simulation-tests DISCOVERY_MODE PRE_TEST)
endif()
