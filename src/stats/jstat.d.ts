/** The parts of jstat that Benchgate uses. The package has no types of its own. */
declare module "jstat" {
  const jStat: {
    normal: Record<"pdf" | "cdf" | "inv", (value: number, mean: number, deviation: number) => number>;
    studentt: { inv(chance: number, freedom: number): number };
    /** The regularised incomplete beta function. */
    ibeta(x: number, a: number, b: number): number;
  };
  export default jStat;
}
