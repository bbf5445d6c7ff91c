find_package(GTest REQUIRED)

foreach(suite sim support proto cache client daemon fuzz cli cc guest host install orc service system)
  add_subdirectory(${suite})
endforeach()
