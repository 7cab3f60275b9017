// A SoapySDR driver that plays a cf32 file round and round at its sample rate.
// Arguments: file; log, where it writes each setting; overflow, the sample at which it reports one;
// and unplugged, the sample after which it gives no more.
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <chrono>
#include <complex>
#include <fstream>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using Names = std::vector<std::string>;
using SoapySDR::Kwargs;
using SoapySDR::RangeList;
using SoapySDR::Stream;

class Replay : public SoapySDR::Device {
   public:
    explicit Replay(Kwargs args) : log(args["log"]) {
        std::ifstream file(args["file"], std::ios::binary | std::ios::ate);
        samples.resize(file.tellg() / sizeof(samples[0]));
        file.seekg(0).read(reinterpret_cast<char*>(samples.data()),
                           samples.size() * sizeof(samples[0]));
        if (args.count("overflow")) overflow = std::stoul(args["overflow"]);
        if (args.count("unplugged")) unplugged = std::stoul(args["unplugged"]);
    }

    size_t getNumChannels(int direction) const override { return direction == SOAPY_SDR_RX; }
    Names getStreamFormats(int, size_t) const override { return {SOAPY_SDR_CF32}; }
    Names listAntennas(int, size_t) const override { return {"RX"}; }
    Names listGains(int, size_t) const override { return {"TUNER"}; }
    bool hasGainMode(int, size_t) const override { return true; }
    bool hasFrequencyCorrection(int, size_t) const override { return true; }
    RangeList getSampleRateRange(int, size_t) const override { return {{225e3, 3.2e6}}; }
    RangeList getFrequencyRange(int, size_t) const override { return {{24e6, 1766e6}}; }
    SoapySDR::Range getGainRange(int, size_t, const std::string&) const override { return {0, 50}; }
    double getSampleRate(int, size_t) const override { return rate; }
    double getFrequency(int, size_t) const override { return frequency; }

    void setSampleRate(int, size_t, double value) override { rate = noted("rate", value); }
    void setGainMode(int, size_t, bool automatic) override { noted("automatic", automatic); }
    void setGain(int, size_t, const std::string&, double value) override { noted("gain", value); }
    void setFrequencyCorrection(int, size_t, double value) override { noted("ppm", value); }
    void setFrequency(int, size_t, double value, const Kwargs&) override {
        frequency = noted("frequency", value);
    }

    Stream* setupStream(int, const std::string&, const std::vector<size_t>&,
                        const Kwargs&) override {
        return reinterpret_cast<Stream*>(this);
    }
    size_t getStreamMTU(Stream*) const override { return 8192; }

    int readStream(Stream*, void* const* buffers, size_t wanted, int& flags, long long&,
                   long) override {
        flags = 0;
        if (played == 0) began = Clock::now();
        if (played == overflow) return overflow = -1, SOAPY_SDR_OVERFLOW;
        if (played == unplugged) {
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
            return SOAPY_SDR_TIMEOUT;
        }
        const size_t place = played % samples.size();
        const size_t count =
            std::min({wanted, samples.size() - place, overflow - played, unplugged - played});
        std::copy_n(&samples[place], count, static_cast<std::complex<float>*>(buffers[0]));
        played += count;
        std::this_thread::sleep_until(began + std::chrono::duration<double>(played / rate));
        return count;
    }

   private:
    double noted(const char* name, double value) {
        log << name << ' ' << std::fixed << value << std::endl;
        return value;
    }

    std::ofstream log;
    std::vector<std::complex<float>> samples;
    double rate = 1e6, frequency = 100e6;
    size_t played = 0, overflow = -1, unplugged = -1;
    Clock::time_point began;
};

SoapySDR::KwargsList find(const Kwargs& args) {
    return args.count("file") ? SoapySDR::KwargsList{args} : SoapySDR::KwargsList{};
}

SoapySDR::Device* make(const Kwargs& args) {
    return new Replay(args);
}

const SoapySDR::Registry registry("replay", find, make, SOAPY_SDR_ABI_VERSION);

}  // namespace
