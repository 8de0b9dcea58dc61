add_executable(generate_wrappers generate_wrappers.cpp)
target_link_libraries(generate_wrappers PRIVATE checker)
set_target_properties(generate_wrappers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT wrappers.cpp forwarders.cpp signature_check.cpp exports.map
                   COMMAND generate_wrappers ${CMAKE_CURRENT_BINARY_DIR} DEPENDS generate_wrappers VERBATIM)

add_library(calling STATIC engine_notes.cpp forwarders.cpp graph_builder.cpp size_query.cpp)
target_link_libraries(calling PUBLIC checker)
