# The helper is also the daemon, so cordon_system has all that takes marks off.
foreach(folder IN ITEMS os acl state process compat)
  add_subdirectory(${folder})
endforeach()
