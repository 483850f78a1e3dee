// Types and helpers for the server's commands, and for the actions that offer them.

import type { Action, ActionKind, Commands } from "./protocol";

export type Name = keyof Commands;
export type Argument<N extends Name> = Commands[N]["argument"];
export type Result<N extends Name> = Commands[N]["result"];

/** One command by its name, which decides the type of its result. */
export interface Call<N extends Name> {
  command: N;
  argument: Argument<N>;
}

/** The action of this kind, if the server offers one on `subject`. */
export function offered(subject: { actions: Action[] }, kind: ActionKind): Action | undefined {
  return subject.actions.find((action) => action.kind === kind);
}

/** The kinds of what can be done with `subject`. The menus in package.json match on these words. */
export function kinds(subject: { actions: Action[] }): string {
  return subject.actions.map(({ kind }) => kind).join(" ");
}
