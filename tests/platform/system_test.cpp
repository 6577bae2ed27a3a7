#include "platform/system.hpp"

#include "io/files.hpp"
#include "platform/control_groups.hpp"
#include "platform/processor.hpp"
#include "support/testing.hpp"

namespace tandem::test {
namespace {

/// A folder that stands for "/".
struct MockRoot {
  MockRoot(std::initializer_list<std::pair<const char*, const char*>> files) {
    for (const auto& [name, text] : files) {
      std::filesystem::create_directories((folder / name).parent_path());
      std::ofstream(folder / name, std::ios::binary) << text;
    }
  }
  double memory() const { return detail::group_memory_limit(folder / ""); }
  double cores() const { return detail::group_core_limit(folder / ""); }

  ScratchFolder folder;
};

}  // namespace

TEST_CASE("Under cgroup version 1, a Slurm job's limits are found below the root", "[platform]") {
  const MockRoot root{
      {"proc/self/cgroup",
       "5:cpuset:/other\n4:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/slurm/job_7\n0::/\n"},
      {"proc/self/mountinfo",
       "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
       "30 25 0:26 / /sys/fs/cgroup/unified rw shared:5 - cgroup2 cgroup2 rw\n"
       "31 25 0:27 / /sys/fs/cgroup/cpuset rw shared:6 - cgroup cgroup rw,cpuset\n"
       "32 25 0:28 / /sys/fs/cgroup/memory rw shared:7 - cgroup cgroup rw,memory\n"
       "33 25 0:29 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"},
      {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
      {"sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes", "4294967296\n"},
      {"sys/fs/cgroup/memory/slurm/job_7/step_0/memory.limit_in_bytes", "9223372036854771712\n"},
      {"sys/fs/cgroup/memory/slurm/job_8/memory.limit_in_bytes", "1000\n"},
      {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
      {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
      {"sys/fs/cgroup/cpu,cpuacct/slurm/job_7/cpu.cfs_quota_us", "250000\n"},
      {"sys/fs/cgroup/cpu,cpuacct/slurm/job_7/cpu.cfs_period_us", "100000\n"}};
  CHECK(root.memory() == 4294967296.0);
  CHECK(root.cores() == 2.5);
}

TEST_CASE("A container's limits are found, although it mounts only its own group", "[platform]") {
  const MockRoot root{{"proc/self/cgroup", "4:memory:/docker/abc/inner\n"},
                      {"proc/self/mountinfo",
                       "32 25 0:28 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
                       "33 25 0:28 /docker/other /other ro - cgroup cgroup rw,memory\n"},
                      {"other/memory.limit_in_bytes", "10\n"},
                      {"sys/fs/cgroup/memory/memory.limit_in_bytes", "8000\n"},
                      {"sys/fs/cgroup/memory/inner/memory.limit_in_bytes", "6000\n"}};
  CHECK(root.memory() == 6000);
  CHECK(std::isinf(root.cores()));
}

TEST_CASE("Under cgroup version 2, the tightest level counts", "[platform]") {
  const MockRoot root{{"proc/self/cgroup", "0::/pods/one\n"},
                      {"proc/self/mountinfo", "30 25 0:26 / /sys/fs/cgroup rw - cgroup2 none rw\n"},
                      {"sys/fs/cgroup/pods/memory.max", "7000\n"},
                      {"sys/fs/cgroup/pods/cpu.max", "max 100000\n"},
                      {"sys/fs/cgroup/pods/one/memory.max", "max\n"},
                      {"sys/fs/cgroup/pods/one/cpu.max", "25000 50000\n"}};
  CHECK(root.memory() == 7000);
  CHECK(root.cores() == 0.5);
  const MockRoot bare{};
  CHECK(std::isinf(bare.memory()));
}

#if defined(__x86_64__) && defined(__GNUC__)
TEST_CASE("The processor's features are those that the compiler's own test finds", "[platform]") {
  const detail::ProcessorFeatures found = detail::processor_features();
  CHECK(found.avx2 == (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")));
  CHECK(found.avx512 == (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")));
  CHECK(found.avx512_bfloat16 == (found.avx512 && __builtin_cpu_supports("avx512bf16")));
}
#endif

TEST_CASE("A file is replaced while a reader holds it open", "[platform]") {
  const ScratchFolder folder;
  const std::filesystem::path path = folder / "" / u8"стратегия é.bin";
  detail::replace_file(path, "old");

  SECTION("Tandem's own reader still has the old contents") {
    detail::ByteSource reader(path);
    detail::replace_file(path, "middle");
    detail::replace_file(path, "newer");
    std::array<char, 3> seen{};
    reader.read(0, std::as_writable_bytes(std::span(seen)));
    CHECK(seen == std::array{'o', 'l', 'd'});
  }
  SECTION("Any other reader") {
    const std::ifstream reader(path);
    REQUIRE(reader.is_open());
    detail::replace_file(path, "newer");
  }
  CHECK(contents(path) == "newer");
  CHECK(std::distance(std::filesystem::directory_iterator(folder / ""), {}) == 1);
  CHECK_REFUSED("стратегия é.bin.lost: No such file",
                detail::read_file(std::filesystem::path(path) += ".lost", 9));
}

}  // namespace tandem::test
