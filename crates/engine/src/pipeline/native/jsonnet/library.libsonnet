// What go-jsonnet does otherwise than our evaluator, and the limits of a render. See rewrite.rs.
local withGoNumbers = std.native('withGoNumbers');
local conversions = std.native('conversions');
local fits = std.native('fits');
local isString = std.isString;

local text(value) = if isString(value) then value else withGoNumbers(std.toString(value));

// go-jsonnet rounds a half away from zero.
local rounded(number, digits) =
  local scale = std.pow(10, digits), units = std.floor(std.abs(number) * scale + 0.5);
  if units == 0 || units > 1e15 then number else std.sign(number) * units / scale;

local truncated(number) = std.sign(number) * std.floor(std.abs(number));
local items(value) = if isString(value) then std.stringChars(value) else value;
local joined(chars) = if std.isArray(chars) then std.join('', chars) else chars;

local prepared(value, conversion) =
  if conversion == 's' then text(value)
  else if std.isNumber(conversion) && std.isNumber(value) then rounded(value, conversion)
  else value;

local format(str, vals) =
  if !isString(str) then std.format(str, vals)
  else
    local found = conversions(str);
    local prepare(key, value) = prepared(value, std.get(found, key));
    std.format(
      str,
      if std.isArray(vals) then std.mapWithIndex(function(at, value) prepare('#' + at, value), vals)
      else if std.isObject(vals) then { [key]: prepare('(' + key, vals[key]) for key in std.objectFieldsAll(vals) }
      else prepare('#0', vals)
    );

local mod(a, b) = if isString(a) then format(a, b) else a % b;

local jsonml(node) =
  if std.isArray(node) then std.map(jsonml, node)
  else if std.isObject(node) then std.mapWithKey(function(_, value) text(value), node)
  else node;

local iniSection(section) = std.mapWithKey(
  function(_, value) if std.isArray(value) then std.map(text, value) else text(value), section
);

{
  hasTime:: std.native('hasTime'),
  add(a, b):: if isString(a) then a + text(b) else if isString(b) then text(a) + b else a + b,
  mod:: mod,
  std:: std {
    id(x):: x,
    isNull:: error "Argo CD's Jsonnet has no std.isNull",
    native(x):: null,

    // Numbers and escapes in text.
    toString(a):: text(a),
    format:: format,
    mod:: mod,
    escapeStringJson(str_):: std.escapeStringJson(text(str_)),
    escapeStringPython(str):: std.escapeStringPython(text(str)),
    escapeStringBash(str_):: std.escapeStringBash(text(str_)),
    manifestJsonEx(value, indent, newline='\n', key_val_sep=': ')::
      std.native('withGoEscapes')(std.manifestJsonEx(value, indent, newline, key_val_sep)),
    manifestPython(v):: withGoNumbers(std.manifestPython(v)),
    manifestPythonVars(conf):: withGoNumbers(std.manifestPythonVars(conf)),
    manifestTomlEx(value, indent):: withGoNumbers(std.manifestTomlEx(value, indent)),
    manifestXmlJsonml(value):: std.manifestXmlJsonml(jsonml(value)),
    manifestIni(ini):: std.manifestIni(ini {
      [if 'main' in ini then 'main']: iniSection(super.main),
      sections: std.mapWithKey(function(_, section) iniSection(section), super.sections),
    }),

    // Text is UTF-8, though base64 refuses a character above U+00FF.
    base64(input)::
      if isString(input) && std.base64(input) != '' then std.base64(std.encodeUTF8(input))
      else std.base64(input),
    base64Decode(str):: std.decodeUTF8(std.base64DecodeBytes(str)),
    trim(str):: std.native('trimmed')(str),
    equalsIgnoreCase(str1, str2):: std.native('lowerCase')(str1) == std.native('lowerCase')(str2),
    parseJson(str):: std.parseJson(std.native('withoutRepeatedKeys')(str)),
    parseYaml(str):: std.parseJson(std.native('yamlAsJson')(str)),

    round(x)::
      local whole = truncated(x);
      if std.abs(x - whole) < 0.5 then whole else whole + std.sign(x),
    isEven(x):: std.isEven(truncated(x)),
    isOdd(x):: std.isOdd(truncated(x)),

    // Arguments that only one of the two accepts.
    foldl(func, arr, init):: std.foldl(func, items(arr), init),
    foldr(func, arr, init):: std.foldr(func, items(arr), init),
    uniq(arr, keyF=function(x) x):: std.uniq(items(arr), keyF),
    stripChars(str, chars):: std.stripChars(str, joined(chars)),
    lstripChars(str, chars):: std.lstripChars(str, joined(chars)),
    rstripChars(str, chars):: std.rstripChars(str, joined(chars)),
    xor(x, y):: !x != !y,
    xnor(x, y):: !x == !y,
    isEmpty(str):: assert isString(str) : 'std.isEmpty takes a string'; str == '',
    reverse(arr):: assert std.isArray(arr) : 'std.reverse takes an array'; std.reverse(arr),
    strReplace(str, from, to)::
      assert from != '' : 'std.strReplace cannot replace an empty string';
      std.strReplace(str, from, to),

    makeArray(sz, func):: assert fits(sz); std.makeArray(std.max(sz, 0), func),
    range(from, to)::
      assert to - from >= -1 : "Argo CD's Jsonnet fails on a range that runs backwards";
      assert fits(to - from);
      std.range(from, to),
    repeat(what, count):: assert fits(std.length(what) * count); std.repeat(what, count),
  },
}
