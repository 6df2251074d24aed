acts:
  refund: {says: pay the money back}
  deny: {says: refuse the return}
intents:
  returns:
    examples:
      - I want to return this
      - Can I get a refund?
      - Please give me my money back
      - I would like to send my order back
      - I changed my mind about this purchase
  thanks:
    examples:
      - Thank you
      - Thanks a lot
      - Many thanks for your help
      - That was very helpful
      - Great, thank you so much
