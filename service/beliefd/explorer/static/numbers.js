// Numbers as people read them.

/** As in graph.svg: only what is certain reads 0% or 100%. */
export function percentage(probability) {
  if (probability === 0 || probability === 1) return `${100 * probability}%`;
  if (probability < 0.0001) return "<0.01%";
  if (probability >= 0.9995) return ">99.9%";
  return `${(100 * probability).toFixed(probability < 0.00995 ? 2 : 1)}%`;
}

/** From a natural log, which holds what is too small or too large for a number. */
export function fromLog(log, digits) {
  if (log === null) return "0";
  const log10 = log / Math.LN10;
  if (log10 > -5 && log10 < 6) return String(Number(Math.exp(log).toPrecision(digits)));
  const [mantissa, carry] = (10 ** (log10 - Math.floor(log10))).toExponential(digits - 1).split("e");
  return `${Number(mantissa)}e${Math.floor(log10) + Number(carry)}`;
}

/** A utility, to six digits. */
export function amount(utility) {
  const notation = Math.abs(utility) >= 1e9 || (utility && Math.abs(utility) < 1e-4) ? "scientific" : "standard";
  return utility.toLocaleString("en", { notation, maximumSignificantDigits: 6 }).toLowerCase();
}

/** 1.800 and 1,800 each mean one number to some people and another to the rest. Gives both, spelled beyond doubt. */
export function twoReadings(text) {
  const [, whole, rest] = /^([+\-−]?[1-9]\d{0,2})[.,](\d{3})$/.exec(text.trim()) ?? [];
  if (!whole) return [];
  return [`${whole}.${rest.endsWith("0") ? rest.replace(/0{1,2}$/, "") : `${rest}0`}`, whole + rest];
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** What an answer is conditioned on, in short. */
export function conditionsIn({ given, evidence }) {
  const findings = [...evidence].map(([name, value]) => `${name} = ${value}`);
  const shown = findings.length > 2 ? [counted(findings.length, "finding")] : findings;
  return [given, ...shown].filter(Boolean).join(", ");
}
