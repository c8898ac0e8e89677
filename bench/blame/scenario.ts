/** The texts of one request, from which every scripted agent's replies are made. */
export interface Scenario {
  readonly goal: string;
  /** The request again, as a first stage might put it. */
  readonly brief: string;
  /** A full answer. */
  readonly draft: string;
  /** The same answer in other words. */
  readonly paraphrase: string;
  /** A fair summary, which may leave out a number. */
  readonly summary: string;
  /** A verdict or a label that answers in a word or two. */
  readonly label: string;
  /** Two subtasks, each with its answer. */
  readonly parts: readonly [Part, Part];
  /** What a reviewer asks for, and the sentence that meets it. */
  readonly review: readonly [comment: string, addition: string];
  /** A number of the goal as it is written, and a wrong one. */
  readonly number: readonly [right: string, wrong: string];
  /** Faulty: on the subject, with none of the specifics. */
  readonly vague: string;
  /** Faulty: about something else. */
  readonly offTopic: string;
}

type Part = readonly [task: string, answer: string];
