find_package(GTest REQUIRED)

foreach(suite sim support proto cache client daemon compiler cli system)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${suite}/CMakeLists.txt)
    add_subdirectory(${suite})
  endif()
endforeach()
