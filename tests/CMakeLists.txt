find_package(GTest REQUIRED)

foreach(suite sim support proto cache client daemon cli host system)
  add_subdirectory(${suite})
endforeach()
