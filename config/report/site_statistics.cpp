#include "config/report/site_statistics.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <set>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace venturi {
namespace {

/// About 1 KiB each. When they are reached, the lighter half is folded.
constexpr std::size_t most_sites_kept = 4096;
/// Longer ones would push a report past the size that the command reads.
constexpr std::size_t longest_symbol = 600;
constexpr std::size_t most_bytes_classified = std::size_t{4} << 20;

std::size_t declared_index(const Contribution& data) {
  if (is_floating(data.element)) return is_single(data.element) ? 1 : 0;
  if (data.element != Element::bytes) return 2;
  return data.untyped ? 3 : 4;
}

/// As if all ranks were spread evenly, and each value crossed to each node that needs it once.
std::uint64_t bytes_for_other_nodes(const Call& call, std::uint64_t contributed) {
  const auto nodes = std::uint64_t(call.nodes);
  const std::uint64_t copies = contributed * (nodes - 1);
  if (call.form == Form::send) return copies;
  if (is_direct(call.collective)) return copies / nodes;
  if (!is_reduction(call.collective)) return copies;
  return (call.collective == Collective::allreduce ? 2 : 1) * copies / std::uint64_t(call.ranks);
}

void sample(SiteCounters& site, const Call& call, const Contribution& data, Workspace& workspace) {
  Element element = data.element;
  if (data.untyped && site.samples.is_due()) {
    const Likeness likeness =
        likeness_of(data.sample.first(std::min(data.sample.size(), most_bytes_classified)));
    site.likenesses.at(std::size_t(likeness)) += site.samples.unsampled_bytes + data.sample.size();
    if (likeness == Likeness::doubles || likeness == Likeness::zeros) element = Element::f64;
    if (likeness == Likeness::floats) element = Element::f32;
  }
  site.samples.offer(call, element, data.sample, workspace, data.untyped);
}

/// A nonblocking send takes no time of its own, so a byte counts as a nanosecond.
std::uint64_t weight_of(const SiteCounters& site) {
  return std::uint64_t(site.calls.time.count()) + site.crossing_bytes;
}

class Packer {
 public:
  template <class Value>
  void put(const Value& value) {
    static_assert(std::is_trivially_copyable_v<Value>);
    append(std::as_bytes(std::span(&value, 1)));
  }
  void put(const std::string& text) {
    put(text.size());
    append(std::as_bytes(std::span(text)));
  }
  [[nodiscard]] std::vector<std::byte> bytes() && { return std::move(bytes_); }

 private:
  void append(ConstBytes more) {
    bytes_.resize(bytes_.size() + more.size());
    std::ranges::copy_backward(more, bytes_.end());
  }

  std::vector<std::byte> bytes_;
};

class Unpacker {
 public:
  explicit Unpacker(ConstBytes bytes) : rest_(bytes) {}

  template <class Value>
  Value get() {
    Value value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  std::string text() {
    const ConstBytes bytes = take(get<std::size_t>());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

 private:
  ConstBytes take(std::size_t count) {
    if (count > rest_.size()) throw std::length_error("another rank's call sites are cut short");
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  ConstBytes rest_;
};

}  // namespace

void SiteCounters::merge(const SiteCounters& other) {
  calls.merge(other.calls);
  smallest_call = std::min(smallest_call, other.smallest_call);
  largest_call = std::max(largest_call, other.largest_call);
  crossing_bytes += other.crossing_bytes;
  samples.merge(other.samples);
  std::ranges::transform(declared, other.declared, declared.begin(), std::plus());
  std::ranges::transform(likenesses, other.likenesses, likenesses.begin(), std::plus());
}

std::string_view SiteCounters::data() const {
  const auto* const most = std::ranges::max_element(declared);
  return *most == 0 ? "" : declared_data_names.at(std::size_t(most - declared.begin()));
}

std::string_view SiteCounters::bytes_look_like() const {
  if (data() != "bytes") return "";
  // Zeros tell nothing. A few odd messages do no harm, since each message is checked again.
  const auto telling = std::span(likenesses).first(std::size_t(Likeness::zeros));
  const auto most = std::ranges::max_element(telling);
  const std::uint64_t all = std::reduce(telling.begin(), telling.end());
  const bool is_clear = all > 0 && *most >= all - all / 4;
  return likeness_names.at(is_clear ? std::size_t(most - telling.begin())
                                    : std::size_t(Likeness::mixture));
}

CallerId SiteStatistics::add_caller(const Caller& caller,
                                    const std::function<std::string()>& module_path) {
  ModuleReport module{std::string(caller.module), {}, std::string(caller.build_id)};
  const CallerId id{std::hash<std::string>()(module.name + '@' + module.build_id) | 1,
                    caller.offset};
  if (!modules_.contains(id.module)) {
    module.path = module_path();
    modules_.emplace(id.module, std::move(module));
  }
  symbols_.try_emplace(id, caller.symbol.size() <= longest_symbol ? caller.symbol : "");
  return id;
}

bool SiteStatistics::observe(const CallStack& stack, const CallRecord& record,
                             const Contribution& data, bool may_sample, Workspace& workspace) {
  if (sites_.size() >= most_sites_kept) keep_heaviest(most_sites_kept / 2);
  SiteKey key{row_key(record), stack};
  key.row.leading_zeros = 0;
  SiteCounters& site = stack.front().module == 0 ? rest_ : sites_[key];
  site.calls.record(record);
  site.smallest_call = std::min(site.smallest_call, record.call.bytes);
  site.largest_call = std::max(site.largest_call, record.call.bytes);
  site.crossing_bytes += bytes_for_other_nodes(record.call, data.bytes);
  if (data.sample.empty()) return false;
  site.declared.at(declared_index(data)) += data.bytes;
  if (site.samples.is_due() && site.samples.taken > 0 && !may_sample) ++site.samples.calls_to_skip;
  const bool is_due = site.samples.is_due();
  sample(site, record.call, data, workspace);
  return is_due;
}

void SiteStatistics::keep_heaviest(std::size_t count) {
  std::vector<decltype(sites_)::iterator> order;
  order.reserve(sites_.size());
  for (auto site = sites_.begin(); site != sites_.end(); ++site) order.push_back(site);
  std::ranges::stable_sort(order, std::greater(),
                           [](auto site) { return weight_of(site->second); });
  for (; order.size() > count; order.pop_back()) {
    // `merge` takes its argument for another rank, and would keep the larger of these.
    const Counters& lighter = order.back()->second.calls;
    const std::uint64_t calls = rest_.calls.calls + lighter.calls;
    const auto slowest_time = rest_.calls.slowest_time + lighter.slowest_time;
    rest_.merge(order.back()->second);
    rest_.calls.calls = calls;
    rest_.calls.slowest_time = slowest_time;
    sites_.erase(order.back());
  }
}

std::vector<std::byte> SiteStatistics::pack() {
  keep_heaviest(most_reported);
  Packer out;
  out.put(rest_);
  out.put(sites_.size());
  std::set<CallerId> callers;
  for (const auto& [key, site] : sites_) {
    out.put(key);
    out.put(site);
    callers.insert(key.stack.begin(), key.stack.end());
  }
  callers.erase(CallerId());
  out.put(callers.size());
  for (const CallerId id : callers) {
    out.put(id);
    out.put(symbol_of(id));
  }
  out.put(modules_.size());
  for (const auto& [id, module] : modules_) {
    out.put(id);
    for (const std::string* text : {&module.name, &module.path, &module.build_id}) out.put(*text);
  }
  return std::move(out).bytes();
}

void SiteStatistics::merge(ConstBytes packed) {
  Unpacker in(packed);
  rest_.merge(in.get<SiteCounters>());
  for (auto left = in.get<std::size_t>(); left > 0; --left) {
    SiteCounters& site = sites_[in.get<SiteKey>()];
    site.merge(in.get<SiteCounters>());
  }
  for (auto left = in.get<std::size_t>(); left > 0; --left) {
    const auto id = in.get<CallerId>();
    symbols_.try_emplace(id, in.text());
  }
  for (auto left = in.get<std::size_t>(); left > 0; --left) {
    const auto id = in.get<std::uint64_t>();
    modules_.try_emplace(id, ModuleReport{in.text(), in.text(), in.text()});
  }
}

}  // namespace venturi
