#include "tests/conformance/forms.h"

#include <array>
#include <sstream>
#include <string_view>

namespace cudacheck::conformance {
namespace {

// A row is "TYPES: CODE". {x,y} stands for each of its choices in turn, and $T and $U for each type
// of the lists after the next two bars.
constexpr const char* kRows[] = {
    "$T $T $T: {add,sub,mul.lo,mul.hi,min,max,div,rem}.$T r,a,b; |u16,s16,u32,s32,u64,s64",
    "$T $T $T $T: {mad.lo,mad.hi,sad}.$T r,a,b,c; |u16,s16,u32,s32,u64,s64",
    "$T $T: {abs,neg}.$T r,a; |s16,s32,s64,f32,f64,f16,f16x2,bf16,bf16x2",
    "s32 s32 s32: {add.sat,sub.sat,min.relu,max.relu}.s32 r,a,b;",
    "s32 s32 s32 s32: {mad.hi.sat,mad24.hi.sat}.s32 r,a,b,c;",
    "u64 $T $T: mul.wide.$T r,a,b; |u32,s32",
    "u32 $T $T: mul.wide.$T r,a,b; |u16,s16",
    "u64 $T $T u64: mad.wide.$T r,a,b,c; |u32,s32",
    "$T $T $T: mul24.{lo,hi}.$T r,a,b; |u32,s32",
    "$T $T $T $T: mad24.{lo,hi}.$T r,a,b,c; |u32,s32",
    "$T $T $T $T $T: {add,sub}.cc.$T r,a,b; {addc,subc}.$T r,c,e; |u32,u64",
    "$T $T $T $T $T: add.cc.$T r,a,b; addc.cc.$T r,c,e; addc.$T r,a,0; |u32,u64",
    "$T $T $T $T $T: sub.cc.$T r,a,b; subc.cc.$T r,c,e; subc.$T r,a,0; |u32,u64",
    "$T $T $T $T $T: mad.{lo,hi}.cc.$T r,a,b,c; madc.{lo,hi}.$T r,a,b,e; |u32,s32,u64",
    "u32 u32 u32 u32: {dp4a,dp2a.lo,dp2a.hi}.{u32,s32}.{u32,s32} r,a,b,c;",
    "$T $T $T: {and,or,xor}.$T r,a,b; |pred,b16,b32,b64",
    "$T $T: {not,cnot}.$T r,a; |b16,b32,b64",
    "$T $T n: shl.$T r,a,b; |b16,b32,b64",
    "$T $T n: shr.$T r,a,b; |u16,s16,u32,s32,u64,s64",
    "b32 b32 n b32: shf.{l,r}.{wrap,clamp}.b32 r,a,c,b;",
    "b32 b32 b32 b32: lop3.b32 r,a,b,c,{0x96,0xE8,0x1B,0xCA};",
    "u32 $T: {popc,clz}.$T r,a; |b32,b64",
    "$T $T: brev.$T r,a; |b32,b64",
    "u32 $T: bfind{,.shiftamt}.$T r,a; |u32,s32,u64,s64",
    "$T n n $T: bfe.$T r,c,a,b; |u32,s32,u64,s64",
    "$T n n $T $T: bfi.$T r,c,e,a,b; |b32,b64",
    "b32 n n: bmsk.{wrap,clamp}.b32 r,a,b;",
    "$T $T n: szext.{wrap,clamp}.$T r,a,b; |u32,s32",
    "b32 b32 b32 b32: prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16} r,b,c,a;",
    "b32 b32 n n: and.b32 b,b,31; sub.s32 c,c,8; fns.b32 r,a,b,c;",
    "$T $T $T: {add,sub,mul,div}.{rn,rz,rm,rp}.$T r,a,b; |f32,f64",
    "f32 f32 f32: {add,mul}.{rn,rz}{.ftz,.sat,.ftz.sat}.f32 r,a,b;",
    "$T $T $T $T: fma.{rn,rz,rm,rp}.$T r,a,b,c; |f32,f64",
    "f32 f32 f32 f32: fma.rn{.ftz,.sat}.f32 r,a,b,c;",
    "$T $T: {rcp,sqrt}.{rn,rz,rm,rp}.$T r,a; |f32,f64",
    "f32 f32: {rcp.rn,sqrt.rn,abs,neg}.ftz.f32 r,a;",
    "f32 f32 f32: div.{rn.ftz,approx,approx.ftz,full,full.ftz}.f32 r,a,b;",
    "f32 f32: {rcp,sqrt,rsqrt,sin,cos,lg2,ex2}.approx{,.ftz}.f32 r,a;",
    "$T $T: tanh.approx.$T r,a; |f32,f16,bf16",
    "f16 f16: ex2.approx.f16 r,a;",
    "f64 f64: {rcp.approx.ftz,rsqrt.approx,rsqrt.approx.ftz}.f64 r,a;",
    "$T $T $T: {min,max,copysign}.$T r,a,b; |f32,f64",
    "f32 f32 f32: {min,max}.{ftz,NaN}.f32 r,a,b;",
    "pred $T: testp.{finite,infinite,number,notanumber,normal,subnormal}.$T r,a; |f32,f64",
    "$T $T $T: {add.rn,sub.rn,mul.rn,min,max,min.NaN}.$T r,a,b; |f16,f16x2,bf16,bf16x2",
    "$T $T $T: {add,mul}.rn.{ftz,sat}.$T r,a,b; |f16,f16x2",
    "$T $T $T $T: fma.rn{,.relu}.$T r,a,b,c; |f16,f16x2,bf16,bf16x2",
    "pred $T $T: setp.{eq,ne,lt,le,gt,ge}.$T r,a,b; |u16,s16,u32,s32,u64,s64",
    "pred $T $T: setp.{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}.$T r,a,b; |f32,f64,f16",
    "pred f32 f32 pred: setp.lt.{and,or,xor}.ftz.f32 r,a,b,!c;",
    "$T $U $U: set.{lt,ge}.$T.$U r,a,b; |u32,f32|s32,f32,f64",
    "b32 $T $T: set.{eq,gtu}.{u32,$T}.$T r,a,b; |f16x2,bf16x2",
    "$T $T $T pred: selp.$T r,a,b,c; |b16,b32,b64",
    "b32 $T b32 b32: slct.b32.$T r,b,c,a; |s32,f32",
    "$T $U: cvt.$T.$U r,a; |u8,s8,u16,s16,u32,s32,u64,s64|u8,s8,u16,s16,u32,s32,u64,s64",
    "$T $U: cvt.sat.$T.$U r,a; |u8,s8,u16,s16|u32,s32,u64,s64",
    "$T $U: cvt.sat.$T.$U r,a; |u32,s32|u64,s64",
    "$T $U: cvt.{rn,rz,rm,rp}.$T.$U r,a; |f16,bf16,f32,f64|s16,u32,s32,u64,s64",
    "$T $U: cvt.{rni,rzi,rmi,rpi}.$T.$U r,a; |u16,s16,u32,s32,u64,s64|f16,f32,f64",
    "$T $U: cvt.rzi.$T.$U r,a; |u8,s8|f32,f64",
    "$T $T: cvt.{rni,rzi,rmi,rpi}.$T.$T r,a; |f16,f32,f64",
    "$T f64: cvt.{rn,rz,rm,rp}.$T.f64 r,a; |f16,bf16,f32",
    "$T f32: cvt.{rn,rz,rm,rp,rn.relu}.$T.f32 r,a; |f16,bf16",
    "$T $U: cvt.$T.$U r,a; |f32,f64|f16,bf16",
    "f64 f32: cvt{,.ftz}.f64.f32 r,a;",
    "f32 f32: cvt{.sat,.ftz,.rpi.ftz}.f32.f32 r,a;",
    "$T f32 f32: cvt.{rn,rz}.$T.f32 r,a,b; |f16x2,bf16x2",
    "f32 f32: cvt.{rna,rn,rz}.tf32.f32 r,a;",
    "b32 b32 n n: mad.lo.u32 c,c,256,{0,31}; shfl.sync.{up,down,bfly,idx}.b32 r,a,b,c,-1;",
    "pred pred: vote.sync.{all,any,uni}.pred r,a,-1;",
    "b32 pred: vote.sync.ballot.b32 r,!a,-1;",
    "b32 $T: match.{any,all}.sync.$T r,a,-1; |b32,b64",
    "$T $T: redux.sync.{add,min,max}.$T r,a,-1; |u32,s32",
    "b32 b32: redux.sync.{and,or,xor}.b32 r,a,-1;",
    "$T $T $T: st.global.$T [to],a; atom.global.{add,min,max}.$T r,[to],b; ld.global.$T r,[to]; "
    "|u32,s32,u64",
    "u32 u32 u32: st.global.u32 [to],a; red.global.{inc,dec}.u32 [to],b; ld.global.u32 r,[to];",
    "$T $T $T: st.global.$T [to],a; red.global.add.$T [to],b; ld.global.$T r,[to]; |f32,f64",
    "f32 f32 f32: st.shared.f32 [own],a; red.shared.add.f32 [own],b; ld.shared.f32 r,[own];",
    "$T $T $T: st.global.b32 [to],a; red.global.add.noftz.$T [to],b; ld.global.b32 r,[to]; "
    "|f16x2,bf16x2",
    "$T $T $T $T: st.global.$T [to],a; atom.global.cas.$T r,[to],b,c; ld.global.$T r,[to]; "
    "|b16,b32,b64",
    "b32 b32 b32: {add,min,max}.{u16x2,s16x2} r,a,b;",
    "b32 b32 b32: {min,max}.s16x2.relu r,a,b;",
    "b32 b32 b32 b32: {vadd,vsub,vabsdiff,vavrg,vmin,vmax}{2,4}.$T{,.sat,.add} r,a,b,c; "
    "|u32.u32.u32,s32.s32.s32,u32.s32.u32",
    "u32 u32 n u32: {vadd.u32.u32.u32,vshl.u32.u32.u32.clamp,vshr.u32.u32.u32.clamp}.add r,a,b,c;",
    "$T $T $T: {min,max}{,.NaN}.xorsign.abs.$T r,a,b; |f32,f16,f16x2,bf16,bf16x2",
    "$T f32: cvt.{rn,rz}{,.relu}.satfinite.$T.f32 r,a; |f16,bf16",
    "$T f32 f32: cvt.rn.satfinite.$T.f32 r,a,b; |f16x2,bf16x2",
    "f32 f32: cvt.{rna.satfinite,rn.relu,rz.relu}.tf32.f32 r,a;",
    "b16 f32 f32: mul.f32 b,b,0f3C000000; cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.f32 r,a,b;",
    "b16 f16x2: cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.f16x2 r,a;",
    "f16x2 b16: cvt.rn{,.relu}.f16x2.{e4m3x2,e5m2x2} r,a;",
    "b32 s32 s32: cvt.pack.sat.{u16,s16}.s32 r,a,b;",
    "b32 s32 s32 b32: cvt.pack.sat.{u8,s8,u4,s4,u2,s2}.s32.b32 r,a,b,c;",
    "b32 b32 b32 pred: lop3.{and,or}.b32 r|c,a,b,a,0x80,c; @c add.u32 r,r,1;",
    "b32 pred: mov.b32 r,99; vote.sync.ballot.b32 own,a,-1; @a elect.sync r|a,own; "
    "@a add.u32 r,r,64;",
    "s64 s64: add.s64 r,a,{3>2?5:7,-1<1U,-1<1,!0+!7,-8/2U,~7>>60,(.s64)~7>>60,2==2&&3!=3,-7% "
    "4>-1,(-8&-8)>0};",
    "b64 b64: st.global.b64 [to],a; ld.global.{u8,s8,u16,s16,u32,s32} r,[to+4];",
};

std::vector<std::string> Split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text + separator);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::string Replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from)) != std::string::npos;)
    text.replace(at, from.size(), to);
  return text;
}

void Expand(const std::string& row, std::vector<Form>& forms) {
  const size_t open = row.find('{'), close = row.find('}'), colon = row.find(':');
  if (open == std::string::npos) {
    forms.push_back(
        {row.substr(colon + 2, row.rfind(';') - colon - 1), Split(row.substr(0, colon), ' ')});
    return;
  }
  for (const std::string& choice : Split(row.substr(open + 1, close - open - 1), ',')) {
    Expand(std::string(row).replace(open, close + 1 - open, choice), forms);
  }
}

using Edges = std::array<uint64_t, 16>;

Edges FloatEdges(int exponent_bits, int fraction_bits) {
  const uint64_t unit = uint64_t{1} << fraction_bits, sign = unit << exponent_bits;
  const uint64_t infinity = sign - unit, one = infinity / 2 & infinity;
  return {0,
          sign,
          one,
          sign | one,
          infinity,
          sign | infinity,
          infinity | unit / 2,
          1,
          sign | (unit - 1),
          unit,
          infinity - 1,
          one + 1,
          one - unit,
          sign | (one + unit / 2),
          one + unit + unit / 4,
          one + (exponent_bits > 5 ? 31 : 15) * unit};
}

Edges EdgesOf(const std::string& type) {
  if (type == "n") return {0, 1, 2, 4, 7, 8, 15, 16, 17, 24, 31, 32, 33, 63, 64, 200};
  if (type.starts_with("f16")) return FloatEdges(5, 10);
  if (type.starts_with("bf16")) return FloatEdges(8, 7);
  if (type[0] == 'f') return type == "f32" ? FloatEdges(8, 23) : FloatEdges(11, 52);
  const uint64_t top = uint64_t{1} << (BitsOf(type) - 1), all = ~uint64_t{0};
  return {0,
          1,
          2,
          3,
          all,
          all - 1,
          top,
          top - 1,
          top + 1,
          0x80,
          0xFF,
          0x8000,
          0x1000001,
          0xFFFF'FFFF,
          0x20'0000'0000'0001,
          0x89AB'CDEF'7654'3210};
}

std::string Register(const std::string& type) {
  if (type == "pred") return type;
  return std::to_string(std::max(BitsOf(type), 16u)).insert(0, 1, 'b');
}

}  // namespace

uint32_t BitsOf(const std::string& type) {
  if (type == "pred") return 1;
  if (type == "n" || type.ends_with("x2")) return 32;
  return std::stoi(type.substr(type.find_first_of("1368")));
}

std::vector<Form> AllForms() {
  std::vector<Form> forms;
  for (const char* row : kRows) {
    // The code itself may have bars, as in r|p.
    const std::string_view text = row;
    const size_t end = text.rfind(';') + 1;
    std::vector<std::string> parts = Split(std::string(text.substr(end)), '|');
    parts.resize(3);
    parts[0] = text.substr(0, end);
    for (const std::string& first : Split(parts[1], ',')) {
      for (const std::string& second : Split(parts[2], ',')) {
        Expand(Replaced(Replaced(parts[0], "$T", first), "$U", second), forms);
      }
    }
  }
  return forms;
}

std::vector<uint64_t> InputsOf(const Form& form) {
  std::vector<uint64_t> inputs(size_t{kCases} * kInputsPerCase);
  uint64_t state = 1;
  const auto random = [&] {
    state = state * 6364136223846793005 + 1442695040888963407;
    return state ^ state >> 29;
  };
  for (size_t input = 0; input + 1 < form.types.size(); ++input) {
    const std::string& type = form.types[input + 1];
    const Edges edges = EdgesOf(type);
    const bool is_float = type.find('f') != std::string::npos;
    for (uint32_t i = 0; i < kCases; ++i) {
      uint64_t value = edges[(input == 0 ? i : input == 1 ? i / 16 : random()) % 16];
      if (type.ends_with("x2")) value |= edges[random() % 16] << 16;
      if (type != "n" && (i >= 256 || (form.types.size() == 2 && i >= 16 && i < 128))) {
        // Three in four floats lie within a few powers of two of 1, where sums round.
        const uint64_t near_one = edges[2] - 4 * edges[9] + random() % (12 * edges[9]);
        value = is_float && i % 4 != 0 && !type.ends_with("x2") ? near_one | (random() & edges[1])
                                                                : random();
      }
      inputs[i * kInputsPerCase + input] = value;
    }
  }
  return inputs;
}

std::string ModuleOf(const Form& form) {
  std::ostringstream text;
  text << ".version 8.2\n.target sm_90\n.address_size 64\n"
          ".visible .entry form(.param .u64 inputs, .param .u64 results) {\n"
          ".shared .align 4 .b8 words["
       << 4 * kCases
       << "];\n"
          ".reg .b64 from, to, wide; .reg .b32 thread, own;\n"
          "mov.u32 thread, %tid.x; mov.u32 own, words; mad.lo.u32 own, thread, 4, own;\n"
          "ld.param.u64 from, [inputs]; mad.wide.u32 from, thread, "
       << 8 * kInputsPerCase
       << ", from;\n"
          "ld.param.u64 to, [results]; mad.wide.u32 to, thread, 8, to;\n"
          ".reg ."
       << Register(form.types[0]) << " r;\n";
  for (size_t i = 1; i < form.types.size(); ++i) {
    const char name = " abce"[i];
    const std::string type = Register(form.types[i]),
                      place = "[from+" + std::to_string(8 * i - 8) + "];\n";
    text << ".reg ." << type << ' ' << name << ";\n";
    if (type == "pred") {
      text << "ld.global.b64 wide, " << place << "and.b64 wide, wide, 1; setp.ne.b64 " << name
           << ", wide, 0;\n";
    } else {
      text << "ld.global." << type << ' ' << name << ", " << place;
    }
  }
  const std::string result = Register(form.types[0]);
  text << form.code << '\n'
       << (result == "pred"  ? "selp.b64 wide, 1, 0, r;"
           : result == "b64" ? "mov.b64 wide, r;"
                             : "cvt.u64.u" + result.substr(1) + " wide, r;")
       << "\nst.global.b64 [to], wide;\nret;\n}\n";
  return text.str();
}

}  // namespace cudacheck::conformance
