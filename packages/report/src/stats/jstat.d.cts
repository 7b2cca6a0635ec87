declare module "jstat" {
  const jStat: {
    /** The quantile `p` of the beta distribution with shapes `a` and `b`. */
    ibetainv(p: number, a: number, b: number): number;
    /** The logarithm of n choose k. */
    combinationln(n: number, k: number): number;
  };
  export = jStat;
}
