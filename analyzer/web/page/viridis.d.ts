// The Makefile defines this from analyzer/base/viridis.def when it joins the page's modules.
export const VIRIDIS: number[];
