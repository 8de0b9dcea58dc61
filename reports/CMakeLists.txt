file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(reports STATIC ${sources})
target_link_libraries(reports PUBLIC checker PRIVATE nlohmann_json::nlohmann_json)
