/** They read on both themes, so a canvas need not be drawn again when that changes. */
const COLOURS = ['#5b6cf0', '#e0862b', '#1fa58c', '#d9538f', '#3aa3dc', '#9b63dc', '#93a02b', '#8a8f9c'];

export const colourOf = (index: number): string => COLOURS[index % COLOURS.length] as string;

export const AXIS = '#858a96';
export const GRID = '#858a9626';
