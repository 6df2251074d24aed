intents:
  return:
    examples: [I want to return this, Take it back, Refund me, Send it back, My money back please]
acts:
  refund: {says: Pay the money back., slots: {amount: {type: number, optional: true}}}
  deny: {says: Refuse politely.}
values:
  mood: {type: [calm, angry], optional: true}
  note: {says: Anything else.}
