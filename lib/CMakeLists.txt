find_package(pybind11 CONFIG REQUIRED)
if(SKBUILD)
  # xsimd has no wheel of its own. Pythran's carries its headers, so pip needs no system package.
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "from importlib.util import find_spec; print(find_spec('pythran').submodule_search_locations[0])"
    OUTPUT_VARIABLE xsimd_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
  unset(XSIMD_INCLUDE_DIR CACHE) # pip's build environment moves between builds
endif()
find_path(XSIMD_INCLUDE_DIR xsimd/xsimd.hpp HINTS ${xsimd_hint} REQUIRED)

# No contraction: the likelihood relies on computing the same distance twice to the same bits.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno)
if(AMCDISTILL_WERROR)
  add_compile_options(-Werror)
endif()

pybind11_add_module(_native NO_EXTRAS module.cpp dispatch.cpp likelihood_wide.cpp)

# The same source, once for each instruction set. The oldest comes first, so that the linker
# keeps its copy of any inline function that they share.
function(add_kernels name)
  add_library(kernels_${name} OBJECT kernels.cpp)
  target_compile_definitions(kernels_${name} PRIVATE KERNEL_TABLE=${name}_kernels)
  target_compile_options(kernels_${name} PRIVATE ${ARGN})
  target_include_directories(kernels_${name} SYSTEM PRIVATE ${XSIMD_INCLUDE_DIR})
  set_target_properties(kernels_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_sources(_native PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # GCC 12 warns about placeholder operands inside its own intrinsics and xsimd 8's. The baseline keeps the check.
  set(placeholders "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>" "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>")
  add_kernels(avx2 -mavx2 -mfma ${placeholders})
  add_kernels(avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mfma ${placeholders})
  target_compile_definitions(_native PRIVATE HAVE_X86_KERNELS)
endif()
