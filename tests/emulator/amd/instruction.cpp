#include "amd/instruction.hpp"

#include <cctype>
#include <map>
#include <regex>
#include <sstream>

#include "common/fault.hpp"

namespace emulator::amd {
namespace {

using Kind = Operand::Kind;

const InstructionSet& instruction_set() {
  static const InstructionSet set = [] {
    InstructionSet all;
    add_scalar_instructions(all);
    add_integer_instructions(all);
    add_float_instructions(all);
    add_memory_instructions(all);
    return all;
  }();
  return set;
}

Operand aperture(u32 upper_half) {
  return {.kind = Kind::integer, .integer = i64{upper_half} << 32};
}

/// s4, v[2:3], a7, 12, 0x3f800000 or 0.5.
Operand parse_plain_operand(const std::string& word) {
  static const std::map<std::string, Operand> named{
      {"off", {}},
      {"null", {}},
      {"vcc", {Kind::scalar, vcc, 2}},
      {"vcc_lo", {Kind::scalar, vcc}},
      {"vcc_hi", {Kind::scalar, vcc + 1}},
      {"exec", {Kind::scalar, exec, 2}},
      {"exec_lo", {Kind::scalar, exec}},
      {"exec_hi", {Kind::scalar, exec + 1}},
      {"flat_scratch_lo", {Kind::scalar, 102}},
      {"flat_scratch_hi", {Kind::scalar, 103}},
      {"src_shared_base", aperture(local_aperture)},
      {"src_private_base", aperture(private_aperture)},
      // What s_getreg_b32 reads.
      {"hwreg(HW_REG_SH_MEM_BASES,0,16)",
       {.kind = Kind::integer, .integer = private_aperture >> 16}},
      {"hwreg(HW_REG_SH_MEM_BASES,16,16)",
       {.kind = Kind::integer, .integer = local_aperture >> 16}},
      // Private memory is found without these.
      {"hwreg(HW_REG_FLAT_SCR_LO)", {}},
      {"hwreg(HW_REG_FLAT_SCR_HI)", {}}};
  if (const auto found = named.find(word); found != named.end()) return found->second;

  if (std::isdigit(word[0]) != 0 || word[0] == '-') {
    if (word.find('.') != std::string::npos) return {.kind = Kind::real, .real = std::stod(word)};
    const u64 bits = std::stoull(word, nullptr, 0);
    const bool literal = word.starts_with("0x") && bits >> 32 == 0;
    return {.kind = literal ? Kind::literal : Kind::integer, .integer = static_cast<i64>(bits)};
  }
  static const std::regex registers(R"([sva](\d+|\[(\d+):(\d+)\]))");
  std::smatch parts;
  if (!std::regex_match(word, parts, registers)) fault("unknown operand ", word);
  const auto first = static_cast<u32>(std::stoul(parts[parts[2].matched ? 2 : 1]));
  const auto last = parts[3].matched ? static_cast<u32>(std::stoul(parts[3])) : first;
  return {word[0] == 's' ? Kind::scalar : Kind::vector,
          first + (word[0] == 'a' ? first_accumulator : 0), last - first + 1};
}

Operand parse_operand(std::string word) {
  const auto unwrap = [&](std::string_view before, std::string_view after) {
    if (!word.starts_with(before) || !word.ends_with(after)) return false;
    word = word.substr(before.size(), word.size() - before.size() - after.size());
    return true;
  };
  const bool negated = unwrap("neg(", ")") || (std::isdigit(word[1]) == 0 && unwrap("-", ""));
  const bool absolute = unwrap("|", "|");
  unwrap("lit(", ")");
  Operand operand = parse_plain_operand(word);
  operand.negated = negated;
  operand.absolute = absolute;
  return operand;
}

/// BYTE_0 to BYTE_3, WORD_0, WORD_1 or DWORD.
void select_bits(Operand& operand, const std::string& part) {
  if (part == "DWORD") return;
  operand.bits = part.starts_with("BYTE") ? 8 : 16;
  operand.shift = operand.bits * static_cast<u32>(part.back() - '0');
}

/// [1,0,1], with the first as the lowest bit.
u32 parse_flags(const std::string& list) {
  u32 flags = 0;
  for (std::size_t i = 1; i < list.size(); i += 2) flags |= (list[i] == '1' ? 1U : 0U) << i / 2;
  return flags;
}

void parse_modifier(Instruction& instruction, const std::string& name, const std::string& value) {
  if (name == "offset" || name == "offset0" || name == "offset1") {
    instruction.offsets[name == "offset1" ? 1 : 0] = std::stoll(value, nullptr, 0);
  } else if (name == "op_sel" || name == "op_sel_hi") {
    if (!instruction.text.starts_with("v_pk_")) fault("unknown modifier ", name);
    instruction.upper_halves[name == "op_sel" ? 0 : 1] = parse_flags(value);
  } else if (name == "neg_lo" || name == "neg_hi") {
    instruction.negations[name == "neg_lo" ? 0 : 1] = parse_flags(value);
  } else if (name == "dst_sel") {
    select_bits(instruction.operands[0], value);
  } else if (name == "src0_sel" || name == "src1_sel") {
    // Sources follow the results, of which an instruction with a carry has two.
    const u32 first = instruction.text.find("_co_") == std::string::npos ? 1 : 2;
    select_bits(instruction.operands[first + (name == "src0_sel" ? 0 : 1)], value);
  } else if (name != "dst_unused" || value != "UNUSED_PAD") {
    fault("unknown modifier ", name, ':', value);
  }
}

void parse_word(Instruction& instruction, const std::string& word) {
  const std::size_t colon = word.find(':');
  if (colon < word.find('[')) {
    parse_modifier(instruction, word.substr(0, colon), word.substr(colon + 1));
  } else if (word == "clamp") {
    instruction.clamp = true;
  } else if (word != "offen" && word != "glc" && word != "slc" && word != "dlc") {
    // The first of those only repeats that there is an address, and the others are for caches.
    instruction.operands.at(instruction.count++) = parse_operand(word);
  }
}

}  // namespace

Instruction parse(std::string_view text, u32 bytes) {
  Instruction instruction;
  instruction.bytes = bytes;
  instruction.text = text;
  std::istringstream words(instruction.text);
  std::string name;
  words >> name;
  for (const std::string_view encoding : {"_e32", "_e64", "_sdwa"}) {
    if (name.ends_with(encoding)) name.resize(name.size() - encoding.size());
  }
  const auto found = instruction_set().find(name);
  if (found == instruction_set().end()) fault("unknown instruction");
  instruction.execute = found->second;
  if (name.starts_with("s_waitcnt")) return instruction;

  for (std::string word; words >> word;) {
    // The commas inside hwreg(...) are followed by spaces.
    for (std::string more; word.starts_with("hwreg") && word.find(')') == std::string::npos;) {
      words >> more;
      word += more;
    }
    if (word.ends_with(',')) word.pop_back();
    parse_word(instruction, word);
  }
  // These add to their result register, which is thus a third source.
  if (name.starts_with("v_fmac_") || name.starts_with("v_mac_")) {
    instruction.operands[instruction.count++] = instruction.operands[0];
  }
  return instruction;
}

}  // namespace emulator::amd
