# What `make install` adds to the extension. A wheel gets these from pyproject.toml instead.

set(GR_PYTHON_DIR "" CACHE STRING "Where the Python package goes, absolute or under the prefix")
set(python_dir "${GR_PYTHON_DIR}")
if(NOT python_dir)
  # Prefer a folder under the prefix that the interpreter already searches (Debian: dist-packages).
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c [[
import os, site, sys
usual = "lib/python%d.%d/site-packages" % sys.version_info[:2]
searched = (os.path.relpath(folder, sys.argv[1]) for folder in site.getsitepackages())
print(next((folder for folder in searched if folder.startswith("lib")), usual))
]] ${CMAKE_INSTALL_PREFIX}
    OUTPUT_VARIABLE python_dir OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
set(package_dir ${python_dir}/gr_amcdistill)

install(DIRECTORY python/gr_amcdistill/ DESTINATION ${package_dir} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY grc/ DESTINATION share/gnuradio/grc/blocks)
install(DIRECTORY examples/ DESTINATION share/gr-amcdistill/examples PATTERN __pycache__ EXCLUDE)

get_filename_component(python_dir_absolute ${python_dir} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH python_dir_from_bin ${CMAKE_INSTALL_PREFIX}/bin ${python_dir_absolute})
configure_file(cmake/amcdistill.in amcdistill @ONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/amcdistill DESTINATION bin)

execute_process(
  COMMAND ${Python_EXECUTABLE} -c [[
from importlib.util import find_spec
needed = "click h5py jinja2 matplotlib numpy onnxruntime rich ruamel scipy soundfile"
print(*(name for name in needed.split() if not find_spec(name)))
]]
  OUTPUT_VARIABLE missing OUTPUT_STRIP_TRAILING_WHITESPACE)
if(missing)
  message(WARNING "The module will install, but to run it ${Python_EXECUTABLE} needs: ${missing}. "
                  "Install them, or pass -DPython_EXECUTABLE=<a Python that has them>.")
endif()
