// Compiled once for each instruction set, under the name that KERNEL_TABLE gives.
#include "kernels.h"

#include "channel.h"
#include "filter.h"
#include "likelihood.h"
#include "lookup.h"
#include "oscillator.h"
#include "perturb.h"
#include "spectrogram.h"
#include "waves.h"

namespace amc {

extern const Kernels KERNEL_TABLE;
const Kernels KERNEL_TABLE = {likelihood,  filter,         fade,      add_noise, add_pattern,
                              wave_sums,   wave_gradients, lookup,    crowding,  oscillate,
                              window_rows, square,         loud_cells};

}  // namespace amc
