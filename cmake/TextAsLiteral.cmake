# cmake -DINPUTS=FILE;... -DOUTPUT=FILE -P TextAsLiteral.cmake writes the files' names and texts as a C++ initializer.
file(WRITE ${OUTPUT} "")
foreach(input IN LISTS INPUTS)
  cmake_path(GET input FILENAME name)
  file(READ ${input} text)
  file(APPEND ${OUTPUT} "{\"${name}\", R\"text(${text})text\"},\n")
endforeach()
