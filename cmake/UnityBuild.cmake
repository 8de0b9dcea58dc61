# Compiles a target's sources as one, which spares reading the same headers and making the same templates for each.
# Their private names must therefore differ. A source with options of its own is compiled alone.
#
# The sources whose paths start with a pattern of GROUPS make a group of their own, so that every core has work. Those
# of SELDOM_RUN do too, and are optimised less, which saves a third of their time.
function(compile_together target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "SELDOM_RUN" "GROUPS")
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
    cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${path} is_generated)
    if(is_generated OR NOT source MATCHES "\\.cpp$")
      continue()
    endif()
    cmake_path(RELATIVE_PATH path)
    set(group rest)
    foreach(pattern IN LISTS given_GROUPS)
      if(path MATCHES "^(${pattern})")
        string(REGEX MATCH "[a-z]+" group ${pattern})
      endif()
    endforeach()
    if(given_SELDOM_RUN AND path MATCHES "^(${given_SELDOM_RUN})")
      set(group seldom_run)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  if(NOT CUDNNCHECK_SANITIZE)
    set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_seldom_run_cxx.cxx
      PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O1>")
  endif()
endfunction()
