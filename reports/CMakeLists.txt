# The page's style and script are compiled in, so that a report is one file.
file(READ html/page.css style)
file(READ html/page.js script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/page.css html/page.js)
file(CONFIGURE OUTPUT page_assets.inc @ONLY CONTENT
  "constexpr std::string_view pageStyle = R\"asset(@style@)asset\", pageScript = R\"asset(@script@)asset\";\n")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(reports STATIC ${sources})
target_include_directories(reports PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(reports PUBLIC checker PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(reports PRIVATE CUDNNCHECK_VERSION="${PROJECT_VERSION}")
compile_together(reports
  SELDOM_RUN "compare/|extract/|html/|profile/|save/|installation|json\\.cpp|options|python|sarif|suppression|weight")
