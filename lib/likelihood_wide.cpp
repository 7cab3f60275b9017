#include <algorithm>
#include <cfloat>
#include <cmath>

#include "kernels.h"

namespace amc {

void likelihood_wide(const LikelihoodJob& job) {
    using Wide = std::complex<double>;
    const auto narrow = [](double x) {
        return static_cast<float>(std::clamp<double>(x, -FLT_MAX, FLT_MAX));
    };
    std::fill(job.log_sums, job.log_sums + job.class_count, 0.0);
    for (Index t = 0; t < job.count; ++t) {
        const Wide r = job.symbols[t];
        Wide weighted_pull;
        for (Index k = 0; k < job.class_count; ++k) {
            const auto& points = job.classes[k]->points;
            double nearest = INFINITY, sum = 0;
            Wide pull;
            for (const Wide s : points) nearest = std::min(nearest, std::norm(s - r));
            for (const Wide s : points) {
                const double term = std::exp((nearest - std::norm(s - r)) / job.noise_variance);
                sum += term;
                pull += term * (s - r);
            }
            job.log_sums[k] += std::log(sum) - nearest / job.noise_variance;
            if (job.weights) weighted_pull += 2 * job.weights[k] / sum * pull;
        }
        if (job.weights) {
            job.gradient[t] = {narrow(weighted_pull.real() / job.noise_variance),
                               narrow(weighted_pull.imag() / job.noise_variance)};
        }
    }
}

}  // namespace amc
