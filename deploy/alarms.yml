Resources:
  Alarms:
    Type: AWS::SNS::Topic

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A group's work failed five times in a row. Look in the worker's log.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: { "Fn::GetAtt": [DeadLetters, QueueName] } }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  BacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Work has waited for longer than a worker lives.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: { "Fn::GetAtt": [Queue, QueueName] } }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  HttpErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The api or slack function failed, or answered with a 5xx status.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{ Name: ApiId, Value: { Ref: HttpApi } }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  EventsErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The events function crashed, timed out or threw.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: { Ref: EventsLambdaFunction } }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  SweepErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The sweep function crashed, timed out or threw.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: { Ref: SweepLambdaFunction } }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  WorkerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The worker function crashed, timed out or threw.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: { Ref: WorkerLambdaFunction } }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  SweepStoppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The sweep has not run, so nothing repairs lost events and messages.
      Namespace: AWS/Lambda
      MetricName: Invocations
      Dimensions: [{ Name: FunctionName, Value: { Ref: SweepLambdaFunction } }]
      Statistic: Sum
      Period: ${nodetide:sweepAlarmSeconds}
      EvaluationPeriods: 1
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [{ Ref: Alarms }]

  OperationFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An operation failed. Its record has the cause.
      Namespace: nodetide
      MetricName: OperationFailures
      Dimensions: [{ Name: service, Value: nodetide }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

  FollowLagAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: State has been more than two minutes behind the autoscaler for a quarter of an hour.
      Namespace: nodetide
      MetricName: FollowLag
      Dimensions: [{ Name: service, Value: nodetide }]
      ExtendedStatistic: p90
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 120000
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: Alarms }]

Outputs:
  AlarmTopicArn: { Value: { Ref: Alarms } }
