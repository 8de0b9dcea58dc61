include(EnumMembers)
set(headers cudnn_graph.h cudnn_ops.h cudnn_cnn.h cudnn_adv.h)
list(TRANSFORM headers PREPEND ${CUDNN_INCLUDE_DIR}/)
write_enum_members(${CMAKE_CURRENT_BINARY_DIR}/enum_members.inc ${headers})

include(ParamNames)
file(GLOB rows CONFIGURE_DEPENDS api/rows*)
list(FILTER rows EXCLUDE REGEX "rows_attributes.cpp$")
write_param_names(${CMAKE_CURRENT_BINARY_DIR}/param_names.inc ${rows})

# libcudnncheck.so cannot link the distribution's libfmt.so, and header-only fmt doubles the time of the whole build.
# So its functions are compiled once, here.
file(CONFIGURE OUTPUT fmt.cpp CONTENT "#include <fmt/format.h>\n")
add_library(fmt_functions STATIC ${CMAKE_CURRENT_BINARY_DIR}/fmt.cpp)
target_link_libraries(fmt_functions PRIVATE fmt::fmt-header-only)
target_compile_options(fmt_functions PRIVATE -fkeep-inline-functions -ffunction-sections)
target_include_directories(fmt_functions SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(checker STATIC ${sources})
target_include_directories(checker PUBLIC ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(checker PUBLIC fmt_functions)
target_compile_options(checker PUBLIC -fvisibility=hidden -ffunction-sections -fdata-sections -fno-plt)
compile_together(checker GROUPS model/ rules/ SELDOM_RUN "api/rows|compare/")
